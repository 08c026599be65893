# frozen_string_literal: true

# RSpec's JSON report, with the groups around each example and the examples that a filter left out.
require 'English'
require 'json'

# Sprag sends SIGQUIT to a run that hangs.
trap('QUIT') do
  warn Thread.main.backtrace
  exit!(1)
end

# Writes one document when the run ends, and an event when an example starts or ends.
class SpragFormatter
  RSpec::Core::Formatters.register self, :message, :example_started, :example_passed, :example_failed,
                                   :example_pending, :close

  def self.titles(example)
    groups = example.example_group.parent_groups.reverse.map(&:description)
    [*groups, name_of(example)].map { |title| title.to_s.dup.force_encoding('UTF-8').scrub }
  end

  # An example without a title is named after its last expectation, which a failure changes. Its source does not.
  def self.name_of(example)
    return example.description unless example.metadata[:description_args].empty?

    File.readlines(example.metadata[:absolute_file_path])[example.metadata[:line_number] - 1].strip
  rescue StandardError
    example.description
  end

  def initialize(output)
    @output = output
    @messages = []
    @events = File.open(ENV.fetch('SPRAG_EVENTS'), 'a')
    @events.sync = true
  end

  def example_started(notification)
    emit('started', notification.example)
  end

  # RSpec counts an example that calls `exit` as passed, while the exception is on its way out.
  def example_passed(notification)
    emit('finished', notification.example) unless $ERROR_INFO.is_a?(SystemExit)
  end
  alias example_failed example_passed
  alias example_pending example_passed

  def message(notification)
    @messages << text(notification.message)
  end

  def close(_notification)
    examples = RSpec.world.all_examples.map { |example| describe(example) }
    @output.write(JSON.generate(examples: examples, messages: @messages))
    @output.flush
  end

  private

  def emit(event, example)
    file = example.metadata[:rerun_file_path]
    @events.puts(JSON.generate(event: event, file: file, titles: SpragFormatter.titles(example)))
  end

  def describe(example)
    result = example.execution_result
    *groups, name = SpragFormatter.titles(example)
    { file: example.metadata[:rerun_file_path], line: example.location_rerun_argument[/\d+\z/].to_i,
      groups: groups, name: name, status: result.status, seconds: result.run_time,
      message: text(result.exception&.message), trace: text(result.exception&.backtrace&.join("\n")) }
  end

  def text(value)
    value.to_s.dup.force_encoding('UTF-8').scrub
  end
end

if ENV.key?('SPRAG_CHOSEN')
  chosen = Regexp.union(JSON.parse(File.read(ENV.fetch('SPRAG_CHOSEN'))).map { |pattern| /\A#{pattern}\z/ })
  RSpec.configure do |config|
    config.around { |example| example.run if chosen.match?(SpragFormatter.titles(example.example).join("\n")) }
  end
end
