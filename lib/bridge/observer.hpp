// Shows libtorch's operators and backward nodes to a profiler.
#ifndef BRIDGE_OBSERVER_HPP
#define BRIDGE_OBSERVER_HPP

#include <optional>

#include <c10/util/ThreadLocalDebugInfo.h>

#include "backend/context.h"

namespace bridge
{

// Observes this thread, and any of libtorch's own threads while they work for it.
class ObserverGuard
{
public:
    explicit ObserverGuard(tch_profiler *profiler);
    ObserverGuard(const ObserverGuard &) = delete;
    ~ObserverGuard();

private:
    std::optional<c10::DebugInfoGuard> target_;
    bool is_outermost_ = false;
};

// Whether an observer of operators other than a profiler's is on for this thread.
bool has_foreign_observer();

} // namespace bridge

#endif
