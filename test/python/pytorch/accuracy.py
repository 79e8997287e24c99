import sys


def distance(got, exact):
    return ((got.double() - exact.double()).square().mean() / exact.double().square().mean()).sqrt().item()


def assert_as_close(test, what, ours, theirs, exact):
    """Our error, from a float32 reference, may be twice that of PyTorch's own bfloat16 arithmetic."""
    our_error, their_error = distance(ours, exact), distance(theirs, exact)
    print(
        f"\n  {what}: relative error {our_error:.1e}, and PyTorch's {their_error:.1e}",
        end=" ",
        file=sys.stderr,
    )
    test.assertLessEqual(our_error, 2 * their_error, what)
    worst = [(each.double() - exact).abs().max().item() for each in (ours, theirs)]
    test.assertLessEqual(worst[0], 4 * worst[1], f"{what}, at worst")
