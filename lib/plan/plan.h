/* The plan handle. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "plan/cache.h"

struct tch_plan {
    handle_header header;
    plan_source source;
    plan_cache cache;
    _Atomic int64_t eager_runs;
};

#define plan_enter(s, p) (scope_enter(s) && scope_check_handle(s, p, HANDLE_PLAN, "p"))

#endif
