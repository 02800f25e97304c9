#pragma once

#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/error.h"
#include "ndfold/joining.h"
#include "ndfold/linalg.h"
#include "ndfold/paired.h"
#include "ndfold/promotion.h"
#include "ndfold/reductions.h"
#include "ndfold/runtime.h"
#include "ndfold/selection.h"
#include "ndfold/tensor.h"
#include "ndfold/views.h"
