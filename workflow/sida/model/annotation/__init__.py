"""From each batch's labels to the types that all batches share."""
