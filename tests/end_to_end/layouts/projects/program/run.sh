BLOCKS=4
mkdir -p build && cd build; cmake -DBLOCKS=$BLOCKS ..; make
python3 ../scripts/gen_data.py $BLOCKS  # writes input/ and the expected output
./demo
python3 ../scripts/verify_result.py output/y.bin output/golden.bin
