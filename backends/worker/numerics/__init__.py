"""What rounding can and cannot explain: references in several precisions, and verdicts on outputs."""
