/* The way from an extension's C back to Python: requests, and the jump out of a failed call. */
#include "TH/TH.h"

/* Extensions declare this, and a few define it. Nothing reads it. */
__attribute__((weak)) struct THCState* state;

__thread jmp_buf* archfix_th_landing;
static __thread char message[1024];
static int (*answer)(archfix_th_request*);

void archfix_th_connect(int (*callback)(archfix_th_request*)) { answer = callback; }

const char* archfix_th_message(void) { return message; }

void* archfix_th_ask(archfix_th_request* request) {
  if (answer(request) != 0) THError("torch refused the operation '%s'", request->operation);
  return request->result;
}

void THError(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (archfix_th_landing) longjmp(*archfix_th_landing, 1);
  /* A thread that the extension started has no call to end. */
  fprintf(stderr, "%s\n", message);
  abort();
}
