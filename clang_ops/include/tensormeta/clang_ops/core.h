// What nearly every decomposition uses.
#pragma once

#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/clang_ops/creation.h"
#include "tensormeta/clang_ops/dims.h"
#include "tensormeta/clang_ops/elementwise.h"
#include "tensormeta/clang_ops/indexing.h"
#include "tensormeta/clang_ops/matmul.h"
#include "tensormeta/clang_ops/operands.h"
#include "tensormeta/clang_ops/reductions.h"
#include "tensormeta/clang_ops/views.h"
