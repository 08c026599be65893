# frozen_string_literal: true

# RSpec's JSON report, with the groups around each example and the examples that a filter left out.
require 'json'

# Writes one document when the run ends.
class SpragFormatter
  RSpec::Core::Formatters.register self, :message, :close

  def initialize(output)
    @output = output
    @messages = []
  end

  def message(notification)
    @messages << text(notification.message)
  end

  def close(_notification)
    examples = RSpec.world.all_examples.map { |example| describe(example) }
    @output.write(JSON.generate(examples: examples, messages: @messages))
    @output.flush
  end

  private

  def describe(example)
    result = example.execution_result
    groups = example.example_group.parent_groups.reverse.map { |group| text(group.description) }
    { file: example.metadata[:rerun_file_path], line: example.location_rerun_argument[/\d+\z/].to_i,
      groups: groups, name: text(name(example)), status: result.status, seconds: result.run_time,
      message: text(result.exception&.message), trace: text(result.exception&.backtrace&.join("\n")) }
  end

  # An example without a title is named after its last expectation, which a failure changes. Its source does not.
  def name(example)
    return example.description unless example.metadata[:description_args].empty?

    File.readlines(example.metadata[:absolute_file_path])[example.metadata[:line_number] - 1].strip
  rescue StandardError
    example.description
  end

  def text(value)
    value.to_s.dup.force_encoding('UTF-8').scrub
  end
end
