// What differs between versions of libtorch in events, which few files need.
#ifndef BRIDGE_CUDA_EVENT_HPP
#define BRIDGE_CUDA_EVENT_HPP

#include <c10/core/Event.h>

#include "bridge/call.hpp"

namespace bridge::compat
{

// It is named BACKEND_DEFAULT at first, and TIMING later.
constexpr auto timed_event = static_cast<c10::EventFlag>(1);

// `stream` is where the event was recorded.
inline void synchronize([[maybe_unused]] const c10::Event &event,
                        [[maybe_unused]] const c10::Stream &stream)
{
#if LIBTORCH_AT_LEAST(2, 4)
    event.synchronize();
#else
    stream.synchronize();
#endif
}

inline double milliseconds_between([[maybe_unused]] const c10::Event &start,
                                   [[maybe_unused]] const c10::Event &end)
{
#if LIBTORCH_AT_LEAST(2, 4)
    return start.elapsedTime(end);
#else
    throw Failure(TCH_ERR_UNSUPPORTED, "timing a GPU's events needs libtorch 2.4 or newer");
#endif
}

} // namespace bridge::compat

#endif
