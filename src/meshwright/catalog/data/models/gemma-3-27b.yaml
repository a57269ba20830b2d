version: 1
name: gemma-3-27b
family: gemma3_text
source: 
  https://github.com/sgl-project/ome/blob/17b77edad23bae262e0c9adb7f12039397a5d33d/pkg/hfutil/modelconfig/testdata/gemma3.json
hidden: 5376
vocabulary: 262208
tied_embeddings: true
activation: gelu_pytorch_tanh
rope_scaling: {factor: 8.0, rope_type: linear}
stack:
- times: 10
  pattern:
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
- times: 2
  pattern:
  - mixer: {kind: attention, heads: 32, kv_heads: 16, head_dim: 128, qk_norm: true, window: 1024}
    feed_forward: {kind: mlp, width: 21504}
    norms: 4
