/* Launches a template through the C interface. */
/* NOLINTBEGIN(modernize-*): this file is C */
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>

static void check(kiln_status status) {
  if (status == KILN_OK) return;
  fprintf(stderr, "%s\n", kiln_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  kiln_jit* jit;
  kiln_kernel* axpy;
  check(kiln_jit_create(argc > 1 ? argv[1] : NULL, &jit));
  check(kiln_kernel_create(jit,
                           "{\"file\": \"axpy.cu\", \"kernel\": \"axpy\", \"values\": {\"T\": "
                           "\"float\", \"unroll\": 1}}",
                           &axpy));

  float values[] = {1, 2, 3};
  void* x;
  check(kiln_allocate(jit, sizeof values, &x));
  check(kiln_copy(jit, x, values, sizeof values, NULL));
  const kiln_launch launch = {.grid = {1}, .block = {32}};
  const kiln_value arguments[] = {{.kind = KILN_FLOAT, .as.real = 2},
                                  {.kind = KILN_POINTER, .as.pointer = x},
                                  {.kind = KILN_POINTER, .as.pointer = x},
                                  {.kind = KILN_INTEGER, .as.integer = 3}};
  check(kiln_kernel_launch(axpy, &launch, arguments, 4));
  check(kiln_copy(jit, values, x, sizeof values, NULL));

  check(kiln_free(jit, x));
  kiln_kernel_destroy(axpy);
  kiln_jit_destroy(jit);
  printf("2x + x is %g, %g, %g\n", values[0], values[1], values[2]);
  return values[0] == 3 && values[1] == 6 && values[2] == 9 ? 0 : 1;
}
/* NOLINTEND(modernize-*) */
