/* The files that a bundle adds to a run. */
#pragma once

#include "report/format.h"

Renderer render_ticket;
Renderer render_reproducer;
