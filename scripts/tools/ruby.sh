system_program rspec ruby-rspec
system_program bundle bundler
