// The backward ops of ATen that are not supported, and what to do instead.
#include <string_view>

#include "family.h"

namespace tensormeta::torch {

TM_TORCH_FAMILY(refused_backward);

constexpr std::string_view kOfOneKernel =
    "it belongs to one vendor's kernel: trace the forward program, and let tensormeta "
    "differentiate it";
TM_REFUSE("aten._cudnn_attention_backward", kOfOneKernel);
TM_REFUSE("aten._cudnn_rnn_backward", kOfOneKernel);
TM_REFUSE("aten._efficient_attention_backward", kOfOneKernel);
TM_REFUSE("aten._flash_attention_backward", kOfOneKernel);
TM_REFUSE("aten._grid_sampler_2d_cpu_fallback_backward", kOfOneKernel);
TM_REFUSE("aten._scaled_dot_product_fused_attention_overrideable_backward", kOfOneKernel);
TM_REFUSE("aten._slow_conv2d_backward", kOfOneKernel);
TM_REFUSE("aten._thnn_fused_gru_cell_backward", kOfOneKernel);
TM_REFUSE("aten._thnn_fused_lstm_cell_backward", kOfOneKernel);
TM_REFUSE("aten._thnn_fused_lstm_cell_backward_impl", kOfOneKernel);
TM_REFUSE("aten.convolution_backward_overrideable", kOfOneKernel);
TM_REFUSE("aten.cudnn_affine_grid_generator_backward", kOfOneKernel);
TM_REFUSE("aten.cudnn_grid_sampler_backward", kOfOneKernel);
TM_REFUSE("aten.linear_backward", kOfOneKernel);
TM_REFUSE("aten.matmul_backward", kOfOneKernel);
TM_REFUSE("aten.max_pool2d_backward", kOfOneKernel);
TM_REFUSE("aten.lstm_mps_backward", kOfOneKernel);
TM_REFUSE("aten.miopen_batch_norm_backward", kOfOneKernel);
TM_REFUSE("aten.miopen_rnn_backward", kOfOneKernel);
TM_REFUSE("aten.mkldnn_adaptive_avg_pool2d_backward", kOfOneKernel);
TM_REFUSE("aten.mkldnn_linear_backward", kOfOneKernel);
TM_REFUSE("aten.mkldnn_linear_backward_input", kOfOneKernel);
TM_REFUSE("aten.mkldnn_linear_backward_weights", kOfOneKernel);
TM_REFUSE("aten.mkldnn_max_pool2d_backward", kOfOneKernel);
TM_REFUSE("aten.mkldnn_max_pool3d_backward", kOfOneKernel);
TM_REFUSE("aten.mkldnn_rnn_layer_backward", kOfOneKernel);
TM_REFUSE("aten.mps_convolution_backward", kOfOneKernel);
TM_REFUSE("aten.mps_convolution_transpose_backward", kOfOneKernel);
TM_REFUSE("aten.to_mkldnn_backward", kOfOneKernel);

constexpr std::string_view kSparse = "it is for sparse tensors, which are not supported";
TM_REFUSE("aten._embedding_bag_sparse_backward", kSparse);
TM_REFUSE("aten._gather_sparse_backward", kSparse);
TM_REFUSE("aten._sparse_log_softmax_backward_data", kSparse);
TM_REFUSE("aten._sparse_mm_reduce_impl_backward", kSparse);
TM_REFUSE("aten._sparse_softmax_backward_data", kSparse);
TM_REFUSE("aten._sparse_sum_backward", kSparse);
TM_REFUSE("aten.embedding_sparse_backward", kSparse);
TM_REFUSE("aten.to_dense_backward", kSparse);

constexpr std::string_view kComposed =
    "make_fx and AOTAutograd record the ops that it is made of: call those";
TM_REFUSE("aten._batch_norm_impl_index_backward", kComposed);
TM_REFUSE("aten._convolution_double_backward", kComposed);
TM_REFUSE("aten._pack_padded_sequence_backward", kComposed);
TM_REFUSE("aten._thnn_differentiable_gru_cell_backward", kComposed);
TM_REFUSE("aten._thnn_differentiable_lstm_cell_backward", kComposed);
TM_REFUSE("aten._weight_norm_differentiable_backward", kComposed);
TM_REFUSE("aten.affine_grid_generator_backward", kComposed);
TM_REFUSE("aten.conv_tbc_backward", kComposed);
TM_REFUSE("aten.cumprod_backward", kComposed);
TM_REFUSE("aten.masked_select_backward", kComposed);
TM_REFUSE("aten.matrix_exp_backward", kComposed);

}  // namespace tensormeta::torch
