"""The part of torch_npu's contrib that operator tests import."""
