// What the C++ tests of every layer share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tensormeta/meta/error.h"

// Expects `statement` to raise an Error of this kind, with `words` in its message.
#define EXPECT_FAILS(statement, error_kind, words)                                              \
  EXPECT_THAT(                                                                                  \
      [&] { static_cast<void>(statement); },                                                    \
      ::testing::Throws<::tensormeta::Error>(::testing::AllOf(                                  \
          ::testing::Property(&::tensormeta::Error::kind, ::tensormeta::ErrorKind::error_kind), \
          ::testing::Property(&::tensormeta::Error::what, ::testing::HasSubstr(words)))))
