"""The worker's side of `stress`: makes each call that the client asks for, and judges it."""
