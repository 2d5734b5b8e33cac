"""The search for a mutation that repairs the operator, in four stages: `propose`, `build`, `try_out` and `choose`."""
