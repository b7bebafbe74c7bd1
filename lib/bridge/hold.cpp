#include "bridge/hold.h"

#include "bridge/call.hpp"

bool bridge_hold_modes(bridge_context *context, void (*body)(void *), void *data)
{
    return bridge::run(context, [&] { body(data); });
}
