"""The test helpers of torch_npu that operator tests commonly import."""
