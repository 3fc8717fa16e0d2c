#include "kiln/c/boundary.hpp"

#include <string>

namespace kiln::c {
namespace {

thread_local std::string last_error;

kiln_status keep(const char* message, kiln_status status) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

}  // namespace

kiln_status report_current_exception() noexcept try { throw; } catch (const InputError& error) {
  return keep(error.what(), KILN_BAD_INPUT);
} catch (const UnavailableError& error) {
  return keep(error.what(), KILN_UNAVAILABLE);
} catch (const CompileError& error) {
  return keep(error.what(), KILN_COMPILE_ERROR);
} catch (const VendorError& error) {
  return keep(error.what(), KILN_VENDOR_ERROR);
} catch (const MissError& error) {
  return keep(error.what(), KILN_MISS);
} catch (const std::exception& error) {
  return keep(error.what(), KILN_OTHER_ERROR);
} catch (...) {
  return keep("an unknown exception", KILN_OTHER_ERROR);
}

}  // namespace kiln::c

const char* kiln_last_error() { return kiln::c::last_error.c_str(); }
