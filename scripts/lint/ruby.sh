rubocop --only Lint,Style,Layout --disable-pending-cops --cache false --format quiet src/engine/tools/ruby/sprag_formatter.rb
