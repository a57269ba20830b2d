"""The packet engine: queues, flow control and congestion control on the fabric's own links."""
