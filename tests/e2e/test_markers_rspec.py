"""RSpec with rspec-retry runs the files that --apply has edited."""

import pytest
from conftest import needs
from marker_proof import Suite

pytestmark = pytest.mark.once

HELPER = """require 'rspec/retry'

def probe(label)
  File.write(ENV['ATTEMPTS'], "#{label}\\n", mode: 'a')
  raise label if label.start_with?(ENV['FAIL'])
end
"""
SPEC = """require 'spec_helper'

module Shop
  class Cart; end

  RSpec.describe Cart do
    it('#empty? is true') { probe 'flaky method' }

    describe '#total' do
      it 'adds the customer\\'s tax' do
        probe 'flaky plain'
      end
      it('has metadata', :slow, owner: 'me') { probe 'flaky metadata' }
      it('is a neighbour') { probe 'neighbour' }
    end
  end
end

RSpec.shared_examples 'a list' do |label|
  it('counts') { probe label }
end

RSpec.describe Array, '.new' do
  specify("starts " \\
          "empty") { probe 'flaky joined' }
  context('one') { it_behaves_like 'a list', 'flaky shared' }
  context('other') { it_behaves_like 'a list', 'shared' }
end
"""


def test_rspec(detector, tmp_path):
    files = {"spec/spec_helper.rb": HELPER, "spec/cart_spec.rb": SPEC}
    command = f'"{needs("rspec")}" --format RspecJunitFormatter --out "$REPORT"'
    Suite(detector, tmp_path, files).prove(command, refused=["flaky shared"])
