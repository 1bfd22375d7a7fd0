#include "support/parallel.hpp"

#include <uv.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <vector>

namespace flaky {

std::size_t core_count() { return uv_available_parallelism(); }

void parallel_for(std::size_t items, std::size_t workers,
                  const std::function<void(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&](std::size_t worker) {
    try {
      for (auto item = next++; item < items; item = next++) work(item, worker);
    } catch (...) {
      next = items;
      throw;
    }
  };
  // Use libuv's threads: on macOS, a `std::thread` has only half a megabyte of stack.
  using Task = std::packaged_task<void()>;
  std::deque<Task> tasks;
  std::vector<uv_thread_t> threads;
  const auto start = [](void* task) { (*static_cast<Task*>(task))(); };
  tasks.emplace_back([&] { drain(0); });
  for (std::size_t worker = 1; worker < std::min(workers, items); ++worker) {
    Task& task = tasks.emplace_back([&drain, worker] { drain(worker); });
    if (uv_thread_create(&threads.emplace_back(), start, &task) == 0) continue;
    // The thread did not start, so the other workers take its items.
    threads.pop_back();
    tasks.pop_back();
  }
  tasks.front()();
  for (uv_thread_t& thread : threads) uv_thread_join(&thread);
  for (Task& task : tasks) task.get_future().get();
}

}  // namespace flaky
