"""R's formula language: text to expression trees, and trees to terms."""
