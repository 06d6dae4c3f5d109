int forward(THFloatTensor *rows, /* any strides */
            const float factor, THFloatTensor *sums);
THFloatTensor* backward(THFloatTensor* rows, THFloatTensor* gradient, float factor);
// void unfinished(THFloatTensor* rows);
double mixed(THDoubleTensor* a, THDoubleTensor* b, THLongTensor* wide, long int big, const char* text);
void remember(THFloatTensor*);
THFloatTensor* recall(void);
