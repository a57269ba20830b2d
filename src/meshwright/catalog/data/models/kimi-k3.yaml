version: 1
name: kimi-k3
family: kimi_linear
source: 
  https://github.com/ai-dynamo/aiconfigurator/blob/095f58a51c4ca8e61b66ec108d86f223f8d559ce/aic-core/src/aiconfigurator_core/model_configs/moonshotai--Kimi-K3_config.json
hidden: 7168
vocabulary: 163840
activation: situ
max_seq_len: 1048576
stack:
- pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: mlp, width: 33792}
- times: 2
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 3
  pattern:
  - mixer: {kind: recurrent, rule: channel-delta, heads: 96, kv_heads: 96, key_dim: 128, value_dim: 
        128}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
- times: 2
  pattern:
  - mixer: {kind: latent, heads: 96, query_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, 
        value_dim: 128, output_gate: true}
    feed_forward: {kind: experts, count: 896, top_k: 16, width: 3072, shared_width: 6144, latent: 
        3584}
