// Registers the functions of crates/ergode-r, which savvy has given C's calling
// convention.

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <R_ext/Utils.h>
#include <Rinternals.h>

// Each with its number of arguments.
#define RUST_FUNCTIONS(X)                                                      \
  X(approximate, 3)                                                            \
  X(argument_names, 3)                                                         \
  X(calibrate, 3)                                                              \
  X(call_function, 5)                                                          \
  X(check_free, 1)                                                             \
  X(compare, 1)                                                                \
  X(compile, 4)                                                                \
  X(compile_functions, 1)                                                      \
  X(complete_settings, 1)                                                      \
  X(constrain, 4)                                                              \
  X(data_json, 1)                                                              \
  X(describe, 2)                                                               \
  X(evidence, 3)                                                               \
  X(explain, 3)                                                                \
  X(generate, 3)                                                               \
  X(load, 1)                                                                   \
  X(log_density, 4)                                                            \
  X(loo, 3)                                                                    \
  X(loo_from_log_lik, 2)                                                       \
  X(outline, 1)                                                                \
  X(parse_json, 1)                                                             \
  X(planned_run, 1)                                                            \
  X(predict, 3)                                                                \
  X(read_program, 1)                                                           \
  X(report, 7)                                                                 \
  X(resume, 3)                                                                 \
  X(sample, 3)                                                                 \
  X(sample_prior, 3)                                                           \
  X(save, 3)                                                                   \
  X(sensitivity, 3)                                                            \
  X(signatures, 1)                                                             \
  X(stored_model, 2)                                                           \
  X(summarise, 2)                                                              \
  X(unconstrain, 3)                                                            \
  X(unconstrain_draws, 4)                                                      \
  X(without_jacobian, 2)

// R's errors jump, which they may not do over Rust's frames. So savvy returns
// one as a pointer with its last bit set: to a message, or to R's own jump.
static SEXP unwrap(SEXP result) {
  if (((uintptr_t)result & 1) == 0) return result;
  SEXP error = (SEXP)((uintptr_t)result - 1);
  if (TYPEOF(error) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(error));
  R_ContinueUnwind(error);
  return R_NilValue;
}

#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g

#define DEFINE(name, count)                                                    \
  SEXP savvy_##name##__ffi(LIST_##count(SEXP));                                \
  static SEXP call_##name(LIST_##count(SEXP)) {                                \
    return unwrap(savvy_##name##__ffi(LIST_##count()));                        \
  }
RUST_FUNCTIONS(DEFINE)

static SEXP check_interrupt(void) {
  R_CheckUserInterrupt();
  return R_NilValue;
}

// A pointer that has been saved and read back points nowhere.
static SEXP is_live(SEXP pointer) {
  return Rf_ScalarLogical(TYPEOF(pointer) == EXTPTRSXP &&
                          R_ExternalPtrAddr(pointer) != NULL);
}

#define ENTRY(name, count) {#name, (DL_FUNC)&call_##name, count},
static const R_CallMethodDef entries[] = {
    RUST_FUNCTIONS(ENTRY)
    {"check_interrupt", (DL_FUNC)&check_interrupt, 0},
    {"is_live", (DL_FUNC)&is_live, 1},
    {NULL, NULL, 0},
};

void R_init_ergode(DllInfo *dll) {
  R_registerRoutines(dll, NULL, entries, NULL, NULL);
  R_useDynamicSymbols(dll, FALSE);
  R_forceSymbols(dll, TRUE);
}
