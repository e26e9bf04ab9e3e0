#include "compiler/api/deep_stack.h"

#include <pthread.h>

#include <future>
#include <system_error>

namespace nnm {

void on_deep_stack(const std::function<void()>& work) {
  constexpr size_t stack_bytes = size_t{64} << 20;
  using Task = std::packaged_task<void()>;
  Task task(work);
  const auto start = [](void* given) -> void* {
    (*static_cast<Task*>(given))();
    return nullptr;
  };
  std::future<void> outcome = task.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (status != 0) throw std::system_error(status, std::generic_category(), "cannot start a thread");
  pthread_join(thread, nullptr);
  outcome.get();
}

}  // namespace nnm
