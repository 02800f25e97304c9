#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>

#include "core/fail.h"
#include "cpu/runtime/processors.h"
#include "ndfold/runtime.h"

namespace ndfold {
namespace {

constexpr int kMaxThreads = 1024;

std::atomic<int> thread_limit = 0;
thread_local int one_thread_scopes = 0;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Zero unless `text` is a count in range.
int parse_count(std::string_view text) {
  int count = 0;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, count).ptr == end;
  return whole && count >= 1 && count <= kMaxThreads ? count : 0;
}

int default_limit() {
  if (const std::string_view own = variable("NDFOLD_NUM_THREADS"); !own.empty()) {
    if (parse_count(own) == 0) {
      fail(ErrorKind::kValue, "NDFOLD_NUM_THREADS must be from 1 to ", kMaxThreads, ", got '", own,
           "'");
    }
    return parse_count(own);
  }
  // OpenMP's variable is a list, one count per level of nesting, and not ours to find fault with.
  const std::string_view open_mp = variable("OMP_NUM_THREADS");
  const int outermost = parse_count(open_mp.substr(0, open_mp.find(',')));
  return outermost != 0 ? outermost : std::clamp(cpu::usable_processors(), 1, kMaxThreads);
}

}  // namespace

OneThreadScope::OneThreadScope() { ++one_thread_scopes; }

OneThreadScope::~OneThreadScope() { --one_thread_scopes; }

int num_threads() {
  if (one_thread_scopes > 0) return 1;
  if (thread_limit == 0) thread_limit = default_limit();
  return thread_limit;
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail(ErrorKind::kValue, "set_num_threads: the count must be from 1 to ", kMaxThreads, ", got ",
         count);
  }
  thread_limit = count;
}

}  // namespace ndfold
