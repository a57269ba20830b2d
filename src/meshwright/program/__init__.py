"""From a model and a layout to what each pipeline stage does in one step."""
