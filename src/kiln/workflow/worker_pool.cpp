#include "kiln/workflow/worker_pool.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <optional>
#include <vector>

#include "kiln/core/fail.hpp"
#include "kiln/core/files.hpp"

namespace kiln {
namespace {

/// False if the other end is gone.
bool transfer(const auto& send_or_receive, int socket, auto* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = send_or_receive(socket, bytes + done, size - done, MSG_NOSIGNAL);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

bool send_message(int socket, const std::string& message) {
  const std::size_t size = message.size();
  return transfer(::send, socket, reinterpret_cast<const char*>(&size), sizeof size) &&
         transfer(::send, socket, message.data(), size);
}

std::optional<std::string> receive_message(int socket) {
  std::size_t size = 0;
  if (!transfer(::recv, socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string message(size, '\0');
  return transfer(::recv, socket, message.data(), size) ? std::optional(message) : std::nullopt;
}

/// An exception must not unwind into the copy of the caller's stack.
[[noreturn]] void serve(int socket, const WorkerTasks& tasks) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);  // a compiler's chatter must not spoil a JSON report
  while (const auto task = receive_message(socket)) {
    send_message(socket, tasks.work(std::stoul(*task)));
  }
  ::_exit(0);
}

class Worker {
 public:
  explicit Worker(const WorkerTasks& tasks) : socket_(start(tasks)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  int socket() const { return socket_.get(); }
  std::size_t task() const { return task_; }

  /// If the worker is dead, that shows when its result is read.
  void assign(std::size_t task) {
    task_ = task;
    send_message(socket(), std::to_string(task));
  }

  /// Returns how the process ended.
  std::string stop() {
    if (process_ <= 0) return "";
    int status = 0;
    ::kill(process_, SIGKILL);
    while (::waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
    process_ = 0;
    return WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status))
                               : fmt::format("exit status {}", WEXITSTATUS(status));
  }

 private:
  FileDescriptor start(const WorkerTasks& tasks) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      fail_with_errno("start", "a worker");
    }
    FileDescriptor ours(ends[0]);
    const FileDescriptor theirs(ends[1]);
    std::fflush(nullptr);
    process_ = ::fork();
    if (process_ < 0) fail_with_errno("start", "a worker");
    if (process_ == 0) {
      ::close(ours.get());
      serve(theirs.get(), tasks);
    }
    return ours;
  }

  pid_t process_ = 0;
  std::size_t task_ = 0;
  FileDescriptor socket_;
};

class Pool {
 public:
  explicit Pool(const WorkerTasks& tasks) : tasks_(tasks), retried_(tasks.count) {}

  void run() {
    while (next_ < tasks_.count || !busy_.empty()) {
      while (next_ < tasks_.count && busy_.size() < tasks_.workers) {
        busy_.emplace_back(tasks_).assign(next_++);
      }
      collect(wait_for_any());
    }
  }

 private:
  using Workers = std::list<Worker>;

  Workers::iterator wait_for_any() {
    std::vector<pollfd> sockets;
    for (const Worker& worker : busy_) sockets.push_back({worker.socket(), POLLIN, 0});
    while (::poll(sockets.data(), sockets.size(), -1) < 0) {
      if (errno != EINTR) fail_with_errno("wait for", "the workers");
    }
    auto worker = busy_.begin();
    for (auto socket = sockets.begin(); socket->revents == 0; ++socket) ++worker;
    return worker;
  }

  void collect(Workers::iterator worker) {
    const std::size_t task = worker->task();
    const std::optional<std::string> result = receive_message(worker->socket());
    if (!result) return replace(worker);
    if (next_ < tasks_.count) {
      worker->assign(next_++);
      busy_.splice(busy_.end(), busy_, worker);  // so that the others get their turn
    } else {
      busy_.erase(worker);
    }
    tasks_.done(task, *result);
  }

  void replace(Workers::iterator worker) {
    const std::size_t task = worker->task();
    const std::string cause = worker->stop();
    busy_.erase(worker);
    if (retried_[task]) return tasks_.crashed(task, cause);
    retried_[task] = true;
    busy_.emplace_back(tasks_).assign(task);
  }

  const WorkerTasks& tasks_;
  std::vector<bool> retried_;
  std::size_t next_ = 0;
  Workers busy_;
};

}  // namespace

void run_in_workers(const WorkerTasks& tasks) { Pool(tasks).run(); }

}  // namespace kiln
