// Runs the tests whose names hold the argument, or all, each in a new folder under the working one.

#include "harness.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr size_t MAX_TESTS = 256;
static constexpr unsigned TIMEOUT_SECONDS = 300;

static struct test {
  const char *name;
  void (*run)();
} tests[MAX_TESTS], *current;
static size_t test_count;

thread_local neap_error *err;

void add_test(const char *name, void (*run)()) {
  CHECK(test_count < MAX_TESTS);
  tests[test_count++] = (struct test){name, run};
}

[[noreturn]] void fail(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: %s\n", file, line, what);
  _exit(1);
}

void expect(const char *file, int line, neap_status got, neap_status wanted, const char *words) {
  const char *message = neap_error_message(err);
  bool has_error = neap_error_status(err) == wanted && words && strstr(message, words);
  if (got != wanted || (words ? !has_error : err != nullptr)) {
    fprintf(stderr, "wanted %s \"%s\", got %s \"%s\"\n", neap_status_name(wanted),
            words ? words : "", neap_status_name(got), message);
    fail(file, line, "the call ended otherwise");
  }
  neap_error_free(err);
  err = nullptr;
}

bool succeeds_in_child(void (*run)()) {
  fflush(nullptr);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    alarm(TIMEOUT_SECONDS);
    run();
    _exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status))
    fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

static void run_current() {
  CHECK(mkdir(current->name, 0700) == 0 && chdir(current->name) == 0);
  current->run();
  exit(0); // Unlike _exit, this looks for leaks.
}

int main(int argc, char **argv) {
  int passed = 0, failed = 0;
  for (current = tests; current < tests + test_count; current++) {
    if (argc > 1 && !strstr(current->name, argv[1]))
      continue;
    bool has_passed = succeeds_in_child(run_current);
    printf("%s %s\n", has_passed ? "ok" : "FAILED", current->name);
    ++*(has_passed ? &passed : &failed);
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
