# What fails in the MCP conformance suite, and why. Any other failure fails the tests, and so does
# an entry here that starts to pass. An entry is a scenario, or scenario:check.
server:
  # These call a tool that only the suite's own example server has.
  - tools-call-simple-text # test_simple_text
  - tools-call-image # test_image_content
  - tools-call-audio # test_audio_content
  - tools-call-embedded-resource # test_embedded_resource
  - tools-call-mixed-content # test_multiple_content_types
  - tools-call-error # test_error_handling
  - tools-call-with-logging # test_tool_with_logging
  - tools-call-with-progress # test_tool_with_progress
  - tools-call-sampling # test_sampling
  - tools-call-elicitation # test_elicitation
  - elicitation-sep1034-defaults # test_elicitation_sep1034_defaults
  - elicitation-sep1330-enums # test_elicitation_sep1330_enums
  - json-schema-2020-12 # json_schema_2020_12_tool
  - http-custom-header-server-validation # a tool with x-mcp-header arguments
  - server-stateless:sep-2575-server-rejects-undeclared-capability # test_missing_capability
  - server-stateless:sep-2575-missing-capability-http-400 # test_missing_capability
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream # test_streaming_elicitation
  - server-stateless:sep-2575-server-no-log-without-loglevel # test_logging_tool
  - input-required-result-basic-elicitation # test_input_required_result_elicitation
  - input-required-result-basic-list-roots # test_input_required_result_list_roots
  - input-required-result-basic-sampling # test_input_required_result_sampling
  - input-required-result-capability-check # test_input_required_result_capabilities
  - input-required-result-ignore-extra-params # test_input_required_result_elicitation
  - input-required-result-missing-input-response # test_input_required_result_elicitation
  - input-required-result-multi-round # test_input_required_result_multi_round
  - input-required-result-multiple-input-requests # test_input_required_result_multiple_inputs
  - input-required-result-request-state # test_input_required_result_request_state
  - input-required-result-result-type # test_input_required_result_elicitation
  - input-required-result-tampered-state # test_input_required_result_tampered_state

  # These need one of that server's resources or prompts.
  - resources-read-text # test://static-text
  - resources-read-binary # test://static-binary
  - resources-templates-read # test://template/{id}/data
  - resources-subscribe # test://watched-resource
  - resources-unsubscribe # test://watched-resource
  - prompts-get-simple # test_simple_prompt
  - prompts-get-with-args # test_prompt_with_arguments
  - prompts-get-embedded-resource # test_prompt_with_embedded_resource
  - prompts-get-with-image # test_prompt_with_image
  - completion-complete # test_prompt_with_arguments
  - input-required-result-non-tool-request # test_input_required_result_prompt

  # Warnings, not failures: these want a session id, which a stateless server does not issue.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
  - server-sse-polling:server-sse-polling-session
