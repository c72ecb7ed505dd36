# For a computer that also navigates. Pass it as params_file; docs/settings.md lists every parameter.
/**:
  ros__parameters:
    threads: 1
    max_rate_hz: 10.0
    detector_rate_hz: 2.0
