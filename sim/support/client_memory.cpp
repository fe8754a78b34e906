#include "sim/support/client_memory.h"

#include <sys/mman.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>

namespace kfdsim::sim {
namespace {

struct FaultContext;
[[gnu::tls_model("initial-exec")]] thread_local FaultContext* active_context = nullptr;

struct FaultContext {
  ~FaultContext() { active_context = outer; }

  FaultContext* const outer = active_context;
  sigjmp_buf jump_buffer;
  volatile uint64_t fault_address;
};

struct sigaction client_segv_action, client_bus_action;

void forward_signal_to_client(int signal, siginfo_t* info, void* context) {
  struct sigaction& action = signal == SIGSEGV ? client_segv_action : client_bus_action;
  const struct sigaction client_action = action;
  const bool sent_by_a_process = info->si_code <= 0;
  if (client_action.sa_handler == SIG_IGN && sent_by_a_process) return;
  if (client_action.sa_handler == SIG_DFL || client_action.sa_handler == SIG_IGN) {
    // A fault recurs when this handler returns, and then terminates the process at the faulting
    // instruction.
    ::signal(signal, SIG_DFL);
    if (sent_by_a_process) ::raise(signal);
    return;
  }
  if ((client_action.sa_flags & SA_RESETHAND) != 0) action.sa_handler = SIG_DFL;
  sigset_t blocked = client_action.sa_mask;
  if ((client_action.sa_flags & SA_NODEFER) == 0) ::sigaddset(&blocked, signal);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  if ((client_action.sa_flags & SA_SIGINFO) != 0) {
    client_action.sa_sigaction(signal, info, context);
  } else {
    client_action.sa_handler(signal);
  }
}

void handle_fault(int signal, siginfo_t* info, void* context) {
  if (active_context == nullptr || info->si_code <= 0)
    return forward_signal_to_client(signal, info, context);
  active_context->fault_address = reinterpret_cast<uint64_t>(info->si_addr);
  // Restoring the mask here means that sigsetjmp() need not save it, which takes a system call.
  ::pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  siglongjmp(active_context->jump_buffer, 1);
}

bool install_fault_handler() {
  struct sigaction action{};
  action.sa_sigaction = handle_fault;
  // forward_signal_to_client() applies the mask of the client's handler. Go requires SA_ONSTACK.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  ::sigaction(SIGSEGV, &action, &client_segv_action);
  ::sigaction(SIGBUS, &action, &client_bus_action);
  return true;
}

void copy_or_throw(void* destination, const void* source, uint64_t client_address, size_t bytes) {
  if (bytes == 0) return;
  check_or_throw_errno(client_address >= kPageBytes && is_in_user_space(client_address, bytes) &&
                           !catch_host_fault([&] { std::memmove(destination, source, bytes); }),
                       EFAULT);
}

}  // namespace

bool is_host_mapped(uint64_t address, uint64_t bytes) {
  return is_in_user_space(address, bytes) &&
         ::msync(reinterpret_cast<void*>(address), bytes, MS_ASYNC) == 0;
}

std::optional<uint64_t> call_catching_host_fault(void (*access)(const void*), const void* context) {
  [[maybe_unused]] static const bool once = install_fault_handler();
  FaultContext fault_context;
  if (sigsetjmp(fault_context.jump_buffer, 0) != 0) return +fault_context.fault_address;
  active_context = &fault_context;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  access(context);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return std::nullopt;
}

void copy_from_client(void* destination, uint64_t source, size_t bytes) {
  copy_or_throw(destination, reinterpret_cast<const void*>(source), source, bytes);
}

void copy_to_client(uint64_t destination, const void* source, size_t bytes) {
  copy_or_throw(reinterpret_cast<void*>(destination), source, destination, bytes);
}

}  // namespace kfdsim::sim
