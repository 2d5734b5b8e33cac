"""The one registry of kinds of fault, with a module for each family. docs/checks.md is generated from it."""
