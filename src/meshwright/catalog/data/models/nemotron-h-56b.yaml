version: 1
name: nemotron-h-56b
family: nemotron_h
source: 
  https://github.com/ai-dynamo/aiconfigurator/blob/095f58a51c4ca8e61b66ec108d86f223f8d559ce/aic-core/src/aiconfigurator_core/model_configs/nvidia--Nemotron-H-56B-Base-8K_config.json
hidden: 8192
vocabulary: 131072
activation: relu2
max_seq_len: 8192
stack:
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: attention, heads: 64, kv_heads: 8, head_dim: 128, rotary: 0.0}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
- pattern:
  - mixer: {kind: recurrent, rule: state-space, heads: 256, kv_heads: 8, key_dim: 256, value_dim: 64,
      convolution_bias: true, chunk: 128}
    feed_forward: {kind: none}
    norms: 1
- pattern:
  - mixer: {kind: none}
    feed_forward: {kind: mlp, width: 32768, gated: false}
    norms: 1
