// Einstein summation.
#include "table.h"

namespace tensormeta::opinfo {

TM_OPINFOS(einsum) {
  Info("einsum")
      .Tolerance(10)
      .Samples({"'ij,jk->ik'|'ij,jk->ki'|'ij,jk'|'ij,jk->i'|'ij,jk->ijk', ([3,4], [4,5])",
                "'bhqd,bhkd->bhqk'|'bhqd,bhkd->bkhq'|'bhqd,bhkd->kqb', ([2,3,4,5], [2,3,6,5])",
                "'...ij,...j->...i'|'...ij,...j'|'...ij,...j->i', ([2,1,3,4], [5,4])",
                "'ii'|'ii->i'|'ij->ji'|'ij->'|'ij'|'Ba', ([4,4])", "'iji->ji', ([3,4,3])",
                "'i,j->ji', ([3], [4])", "'bn,anm,bm->ba', ([2,5], [3,5,4], [2,4])"})
      .Edges({"'ij,jk', ([3,1], [4,5])", "'ij,jk', ([3,0], [0,5])", "',i', ([], [3])",
              "'i, i -> i', ([3], float64[3])", "'i,i', ([3], float64[3])"})
      .Error(kValue, "'i', ()", "at least one operand")
      .Error(kRuntime, "'i,j', ([3])", "the call has 1")
      .Error(kRuntime, "'ij', ([3])", "does not suit")
      .Error(kRuntime, "'i..', ([3])", "one ellipsis")
      .Error(kRuntime, "'1', ([3])", "must be letters")
      .Error(kRuntime, "'i->j', ([3])", "in no operand")
      .Error(kRuntime, "'i->ii', ([3])", "repeats")
      .Error(kRuntime, "'ii', ([3,4])", "different sizes")
      .Error(kRuntime, "'i,i', ([3], [4])", "do not broadcast");
  Info("aten.einsum")
      .Tolerance(10)
      .Samples({"'ij,jk,kl', ([2,3], [3,4], [4,5]), path=(1,2,0,1)"})
      .Error(kRuntime, "'i,i', ([3], [3]), path=(0)", "a pair of positions")
      .Error(kRuntime, "'i,i', ([3], [3]), path=(0,2)", "step 0");

  Info("einsum").Waive("raised", "empty mixed", "'ij,jk->ik', ([3,0], float64[0,5])",
                       "eager does not compare the dtypes of empty factors");
}

}  // namespace tensormeta::opinfo
