void forward_gpu(THCudaTensor* rows, float factor, THCudaTensor* sums);
THCudaTensor* backward_gpu(THCudaTensor* rows, THCudaTensor* gradient, float factor);
