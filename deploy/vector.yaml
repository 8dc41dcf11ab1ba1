# Vector -> fsner -> Vector. Run beside it:
#   fsner serve TABLE --forward http://127.0.0.1:7434/

acknowledgements:
  enabled: true

sources:
  raw:
    type: file
    include: [/var/log/auth.log]
  # Events come back from JSON, so `timestamp` is a string here. A `remap` with parse_timestamp mends that.
  tagged:
    type: http_server
    address: 127.0.0.1:7434
    decoding:
      codec: json

sinks:
  fsner:
    type: http
    inputs: [raw]
    uri: http://127.0.0.1:7433/v1/relay
    encoding:
      codec: json
    # With an encoder, a batch must be small enough to be tagged within Vector's 60 seconds.
    # batch:
    #   max_bytes: 100000
  out:
    type: console
    inputs: [tagged]
    encoding:
      codec: json
