system_program rspec ruby-rspec
system_program bundle bundler
system_program rubocop rubocop
