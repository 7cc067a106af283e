// Names are ATen's. An op that has the signature of torch.nn.functional is "nn::name", and needs an
// entry only if it does not call the ATen op. The same goes for any op that eager builds from
// listed ones.
#include "autocast_tables.h"

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace tensormeta::torch {
namespace {

using Table = absl::flat_hash_map<std::string_view, Cast>;

// Each name is followed by a space.
Table Parse(std::initializer_list<std::pair<Cast, std::string_view>> groups) {
  Table table;
  for (auto [cast, names] : groups) {
    for (size_t end = 0; (end = names.find(' ')) != std::string_view::npos;) {
      table.emplace(names.substr(0, end), cast);
      names.remove_prefix(end + 1);
    }
  }
  return table;
}

constexpr std::string_view kProducts =
    "conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
    "addbmm addmm baddbmm bmm linalg_vecdot nn::linear linear matmul __rmatmul__ mm prelu "
    "nn::scaled_dot_product_attention rnn_tanh rnn_relu ";

constexpr std::string_view kLossesAndDistances =
    "binary_cross_entropy_with_logits cdist cosine_embedding_loss cross_entropy_loss "
    "nn::cross_entropy hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss "
    "multi_margin_loss multilabel_margin_loss nll_loss nll_loss2d nll_loss_nd nn::nll_loss "
    "poisson_nll_loss smooth_l1_loss soft_margin_loss triplet_margin_loss ";

Table CpuTable() {
  return Parse({
      {Cast::kLower, kProducts},
      {Cast::kLower, "_addmm_activation _native_multi_head_attention "},
      {Cast::kFloat32, kLossesAndDistances},
      {Cast::kFloat32,
       "binary_cross_entropy ctc_loss multilabel_margin_loss_forward "
       "adaptive_avg_pool3d nn::adaptive_avg_pool3d adaptive_max_pool3d nn::adaptive_max_pool3d "
       "nn::adaptive_max_pool3d_with_indices nn::avg_pool3d max_pool3d fractional_max_pool2d "
       "fractional_max_pool3d max_unpool2d max_unpool3d nn::max_unpool1d nn::max_unpool2d "
       "nn::max_unpool3d grid_sampler grid_sampler_2d grid_sampler_3d "
       "reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d replication_pad3d "
       "fake_quantize_per_tensor_affine nanquantile quantile polar prod trace view_as_complex "
       "fft_fft fft_fft2 fft_fftn fft_hfft fft_ifft fft_ifft2 fft_ifftn fft_ihfft fft_irfft "
       "fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn stft "
       "_lu_with_info cholesky cholesky_inverse cholesky_solve geqrf inverse lu_solve orgqr ormqr "
       "pinverse qr svd triangular_solve linalg_cholesky linalg_cholesky_ex linalg_cond linalg_eig "
       "linalg_eigh linalg_eigvals linalg_eigvalsh linalg_householder_product linalg_inv "
       "linalg_inv_ex linalg_lstsq linalg_matrix_rank linalg_qr linalg_solve linalg_svd "
       "linalg_svdvals linalg_tensorinv linalg_tensorsolve "},
      {Cast::kWidest, "cat stack index_copy "},
      {Cast::kGated, "gru lstm "},
      {Cast::kUnsupported, "linalg_pinv "},
  });
}

Table AcceleratorTable() {
  return Parse({
      {Cast::kLower, kProducts},
      {Cast::kLower,
       "convolution _convolution _convolution_mode addmv addr chain_matmul einsum linalg_multi_dot "
       "mv gru lstm gru_cell lstm_cell rnn_relu_cell rnn_tanh_cell "},
      {Cast::kFloat32, kLossesAndDistances},
      {Cast::kFloat32,
       "acos asin cosh erfinv exp expm1 log log10 log1p log2 pow reciprocal rsqrt sinh tan "
       "__rpow__ __rtruediv__ softplus nn::softplus logsumexp layer_norm native_layer_norm "
       "rms_norm group_norm "
       "nn::group_norm cosine_similarity dist pdist frobenius_norm nuclear_norm renorm "
       "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
       "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d "
       "upsample_trilinear3d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa "},
      {Cast::kFloat32UnlessTyped,
       "cumprod cumsum prod sum softmax log_softmax nn::softmax nn::log_softmax nn::softmin norm "
       "linalg_norm linalg_vector_norm linalg_matrix_norm "},
      {Cast::kWidest,
       "addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put scatter_add "
       "tensordot "},
      {Cast::kUnsafe, "binary_cross_entropy "},
  });
}

}  // namespace

std::optional<Cast> FindCast(DeviceType device, const OpBase& op) {
  static const Table kForCpu = CpuTable();
  static const Table kForAccelerators = AcceleratorTable();
  const Table& table = device == DeviceType::kCpu ? kForCpu : kForAccelerators;
  const std::string name = op.schema().scope == "nn" ? "nn::" + op.name() : op.name();
  const auto found = table.find(name);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tensormeta::torch
