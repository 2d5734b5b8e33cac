"""Runs a `SceneTestCase` of simpler: its orchestration as one call of an operator, and its cases as tests."""
