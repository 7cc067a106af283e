"""Why tensormeta lacks each of ATen's ops that it lacks."""

from __future__ import annotations

import re

# Patterns for whole names. The first that matches gives the reason.
_REASONS = (
    (
        r".*sparse.*|_?c?(col|row)_indices.*|_?(indices|values)(_copy)?|.*coalesce.*|_?to_dense.*"
        r"|_dim[IV]|_nnz|_convert_indices_from_.*|_cslt_.*|_sp(diags|solve)|hspmm|smm|sspaddmm"
        r"|native_norm",
        "tensormeta has no sparse tensors",
    ),
    (
        r"_fake_quantize_learnable_.*|.*fused_moving_avg_obs_.*",
        "of the fake quantizations, tensormeta has those with a given scale: use "
        "torch.ao.quantization.FakeQuantize",
    ),
    (
        r".*quantize.*|.*qparams.*|q_.*|qscheme|int_repr|fbgemm_.*|_dyn_quant_.*|_wrapped_linear_prepack"
        r"|_saturate_weight_to_fp16|_rowwise_prune",
        "tensormeta has no quantized tensors: use torch.ops.quantized_decomposed",
    ),
    (
        r".*int4pack.*|_mixed_dtypes_linear",
        "its weights are packed in a way that only its kernel knows",
    ),
    (r".*names.*", "tensormeta has no named tensors"),
    (
        r"_nested_.*|.*jagged.*|to_padded_tensor",
        "it is part of how torch implements nested tensors: use the functions of torch.nested",
    ),
    (
        r".*(mkldnn|miopen|mps|nnpack|cudnn|triton|xla|vulkan|overrideable).*|_?conv_depthwise.d"
        r"|_grid_sampler_2d_cpu_fallback.*|_copy_from.*|_fill_mem_eff_dropout_mask_"
        r"|_flash_attention_forward_no_dropout_inplace|_scaled_grouped_mm_v2|_fused_sdp_choice",
        "it is one library's kernel: call the function of torch that chooses among them",
    ),
    (
        r"_native_multi_head_attention|_transformer_encoder_layer_fwd|_transform_bias_rescale_qkv",
        "it is a fast path of a module of torch.nn: trace the module",
    ),
    (
        r"batch_norm_(elemt|stats|gather_stats.*|update_stats|backward_(elemt|reduce))",
        "it is one step of SyncBatchNorm on an accelerator: use batch_norm",
    ),
    (
        r"_fw_primal.*|_make_dual.*|_unpack_dual|.*_jvp|_new_zeros_with_same_feature_meta"
        r"|_has_same_storage_numel",
        "tensormeta has no forward-mode differentiation",
    ),
    (
        r".*_backward(_impl)?|_dirichlet_grad|_standard_gamma_grad|log_sigmoid_forward",
        "it is a step of torch's autograd: call the public op, and let tensormeta differentiate it",
    ),
    (
        r"_(add|remove)_batch_dim|_autocast_to_.*|_batch_norm_impl_index|_compute_linear_combination"
        r"|_cumm(ax|in)_helper|_histogramdd_.*|_reshape_from_tensor|_resize_output_?|set|set_data"
        r"|get_gradients|_has_compatible_shallow_copy_type|retain_grad|retains_grad",
        "it is a step inside another of torch's functions: call that one",
    ),
    (
        r"_sobol_engine_.*|_philox_.*",
        "its numbers come from a generator that a trace cannot hold: draw them first",
    ),
    (
        r"_cufft_.*|_?pin_memory|is_pinned|is_set_to|_version|output_nr|_is_zerotensor|from_file"
        r"|_print|_debug_has_internal_overlap",
        "it is about the process or its memory, which a trace does not have",
    ),
    (r"_test_.*|_foobar|_make_token|_sink_tokens", "only torch's own tests and tools use it"),
)


def reason_for(path: str) -> str | None:
    namespace, _, name = path.rpartition(".")
    # Inductor adds prims of its own when it is imported.
    otherwise = "it is for torch's own compiler" if namespace == "torch.ops.prims" else None
    return next((why for pattern, why in _REASONS if re.fullmatch(pattern, name)), otherwise)
