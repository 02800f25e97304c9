#pragma once

#include <ndfold/ggml.h>
#include <stdio.h>

static int checks;
static int failures;

static void check(int holds, const char* text, int line) {
  ++checks;
  if (holds) return;
  ++failures;
  printf("line %d: %s is false; the last error is \"%s\"\n", line, text, ndfold_ggml_last_error());
}

#define CHECK(condition) check((condition) != 0, #condition, __LINE__)

// The exit status.
static int finish(void) {
  printf("%d of %d checks failed\n", failures, checks);
  return failures != 0;
}
