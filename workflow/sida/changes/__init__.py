"""What a condition changed: which types respond, in which genes, and which grow or shrink."""
