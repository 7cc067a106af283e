// Runs a fuzzer on seeded random bytes: `NAME_fuzzer [COUNT [SEED]]`.
#include <array>
#include <random>

#include "bytes.h"

#ifdef __OPTIMIZE__
constexpr uint64_t kSpeed = 20;
#else
constexpr uint64_t kSpeed = 1;
#endif

int main(int argc, char** argv) {
  const uint64_t count = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : kSeededInputs * kSpeed;
  std::mt19937_64 random(argc > 2 ? std::strtoull(argv[2], nullptr, 10) : 0);
  std::array<uint64_t, 32> words{};
  for (uint64_t i = 0; i < count; ++i) {
    for (uint64_t& word : words) word = random();
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(words.data()), sizeof(words));
  }
}
