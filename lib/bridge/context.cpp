// Start-up, and turning exceptions into statuses.
#include <cstring>
#include <string>

#include "bridge/call.hpp"

namespace bridge
{

bridge_hooks hooks;

namespace
{

tch_status status_of(const c10::Error &error)
{
    if (dynamic_cast<const c10::IndexError *>(&error) != nullptr)
        return TCH_ERR_RANGE;
    if (dynamic_cast<const c10::ValueError *>(&error) != nullptr)
        return TCH_ERR_ARGUMENT;
    if (dynamic_cast<const c10::TypeError *>(&error) != nullptr)
        return TCH_ERR_TYPE;
    if (dynamic_cast<const c10::NotImplementedError *>(&error) != nullptr)
        return TCH_ERR_UNSUPPORTED;
    if (dynamic_cast<const c10::OutOfMemoryError *>(&error) != nullptr)
        return TCH_ERR_MEMORY;
    return TCH_ERR_TORCH;
}

// Running out of GPU memory is told by the message: only the caching allocator's exception has a
// type of its own, and TorchScript loses even that.
bool tells_of_full_gpu(std::string_view message)
{
    for (const char *sign : {"CUDA out of memory", "CUDA error: out of memory",
                             "CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED"}) {
        if (message.find(sign) != std::string_view::npos)
            return true;
    }
    return false;
}

// TorchScript names the cause last, after pages of traceback. A log keeps the first line.
std::string with_cause_first(std::string_view message)
{
    const std::string_view opening =
        "The following operation failed in the TorchScript interpreter.";
    const std::string_view failed = "\nRuntimeError: ", raised = "\nbuiltins.";
    const size_t end = std::min(message.find(failed), message.find(raised));
    if (message.substr(0, opening.size()) != opening || end == std::string_view::npos)
        return std::string(message);
    std::string_view cause = message.substr(end);
    cause.remove_prefix(cause.substr(0, failed.size()) == failed ? failed.size() : raised.size());
    return std::string(cause).append(message.substr(opening.size(), end - opening.size()));
}

// Cuts a C++ backtrace, and the pages of backends that follow a missing kernel's name.
void report(bridge_context *context, tch_status status, std::string_view message)
{
    for (const char *noise : {"\nException raised from ", " This could be because the operator"})
        message = message.substr(0, message.find(noise));
    message = message.substr(0, message.find_last_not_of(" \n") + 1);
    message.remove_prefix(std::min(message.find_first_not_of(" \n"), message.size()));
    if ((status == TCH_ERR_TORCH || status == TCH_ERR_UNSUPPORTED) && tells_of_full_gpu(message))
        status = TCH_ERR_MEMORY;
    hooks.fail(context, status, with_cause_first(message).c_str());
}

void classify_exception(bridge_context *context)
{
    try {
        throw;
    } catch (const Failure &failure) {
        report(context, failure.status(), failure.what());
    } catch (const c10::Error &error) {
        report(context, status_of(error), error.what_without_backtrace());
    } catch (const std::bad_alloc &) {
        throw;
    } catch (const std::length_error &) {
        report(context, TCH_ERR_MEMORY, "a size is too large to allocate");
    } catch (const std::exception &error) {
        report(context, TCH_ERR_TORCH, error.what());
    } catch (...) {
        report(context, TCH_ERR_TORCH, "libtorch threw an exception of an unknown type");
    }
}

} // namespace

void report_exception(bridge_context *context) noexcept
{
    try {
        classify_exception(context);
    } catch (...) {
        hooks.fail(context, TCH_ERR_MEMORY, "out of memory");
    }
}

const char *reserve_text(bridge_context *context, std::string_view text)
{
    char *copy = reserve<char>(context, text.size() + 1);
    copy[text.copy(copy, text.size())] = '\0';
    return copy;
}

} // namespace bridge

const char *bridge_libtorch_version(void)
{
    return TORCH_VERSION;
}

const char *bridge_start(const bridge_hooks *hooks)
{
    bridge::hooks = *hooks;
    if (const char *loaded = bridge::compat::loaded_version();
        std::strcmp(loaded, TORCH_VERSION) != 0)
        return loaded;
    bridge::install_allocator();
    return nullptr;
}
