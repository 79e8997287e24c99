; Causal attention over [heads][length][128] halves, written by hand in the tile IR.
target triple = "nvptx64-nvidia-cuda"

%view = type target("tawa.view", half, 3)
%shared = type target("tawa.shared", half, 128, 128)
%halves = type target("tawa.tile", half, 128, 128)
%floats = type target("tawa.tile", float, 128, 128)
%rows = type target("tawa.tile", float, 128, 1)

define void @attention(i64 %heads, i64 %length, float %scale, ptr %Q, ptr %K, ptr %V, ptr %O) "tawa-kernel"="" {
entry:
  %padded = add i64 %length, 127
  %tiles = sdiv i64 %padded, 128
  %head = call i64 @tawa.grid(i64 %heads)
  %tile = call i64 @tawa.grid(i64 %tiles)
  %m = mul i64 %tile, 128
  %plane = mul i64 %length, 128
  %Q.view = call %view @tawa.view(ptr %Q, i64 %heads, i64 %plane, i64 %length, i64 128, i64 128, i64 1)
  %K.view = call %view @tawa.view(ptr %K, i64 %heads, i64 %plane, i64 %length, i64 128, i64 128, i64 1)
  %V.view = call %view @tawa.view(ptr %V, i64 %heads, i64 %plane, i64 %length, i64 128, i64 128, i64 1)
  %O.view = call %view @tawa.view(ptr %O, i64 %heads, i64 %plane, i64 %length, i64 128, i64 128, i64 1)
  %Q.tile = call %shared @tawa.load(%view %Q.view, i64 %head, i64 %m, i64 0)
  %zero = call %floats @tawa.splat.floats(float 0.0)
  %none = call %rows @tawa.splat.rows(float 0.0)
  %lowest = call %rows @tawa.splat.rows(float 0xFFF0000000000000)
  br label %keys

keys:
  %n = phi i64 [ 0, %entry ], [ %n.next, %keys ]
  %max = phi %rows [ %lowest, %entry ], [ %max.next, %keys ]
  %sum = phi %rows [ %none, %entry ], [ %sum.next, %keys ]
  %acc = phi %floats [ %zero, %entry ], [ %acc.next, %keys ]
  %K.tile = call %shared @tawa.load(%view %K.view, i64 %head, i64 %n, i64 0)
  %V.tile = call %shared @tawa.load(%view %V.view, i64 %head, i64 %n, i64 0)
  %dots = call %floats @tawa.dot.shared(%shared %Q.tile, %shared %K.tile, %floats %zero, i1 false, i1 true)
  %ahead = sub i64 %m, %n
  %scores = call %floats @tawa.map.mask(ptr @mask, %floats %dots, float %scale, i64 %ahead)
  %top = call %rows @tawa.reduce(ptr @larger, %floats %scores)
  %max.next = call %rows @tawa.map.rows(ptr @larger_at, %rows %max, %rows %top)
  %repair = call %rows @tawa.map.rows(ptr @weight, %rows %max, %rows %max.next)
  %weights = call %floats @tawa.map.by_row(ptr @weight, %floats %scores, %rows %max.next)
  %part = call %rows @tawa.reduce(ptr @plus, %floats %weights)
  %sum.next = call %rows @tawa.map.three(ptr @repaired_plus, %rows %sum, %rows %repair, %rows %part)
  %repaired = call %floats @tawa.map.by_row(ptr @times, %floats %acc, %rows %repair)
  %p = call %halves @tawa.convert(%floats %weights)
  %acc.next = call %floats @tawa.dot.registers(%halves %p, %shared %V.tile, %floats %repaired, i1 false, i1 false)
  %n.next = add i64 %n, 128
  %again = icmp sle i64 %n.next, %m
  br i1 %again, label %keys, label %done

done:
  %mean = call %floats @tawa.map.by_row(ptr @over, %floats %acc.next, %rows %sum.next)
  %out = call %halves @tawa.convert(%floats %mean)
  call void @tawa.store(%view %O.view, %halves %out, i64 %head, i64 %m, i64 0)
  ret void
}

define internal float @mask(i32 %row, i32 %column, float %dot, float %scale, i64 %ahead) {
  %apart = sub i32 %column, %row
  %wide = sext i32 %apart to i64
  %seen = icmp sle i64 %wide, %ahead
  %score = fmul float %dot, %scale
  %masked = select i1 %seen, float %score, float 0xFFF0000000000000
  ret float %masked
}

define internal float @larger(float %a, float %b) {
  %r = call float @llvm.maxnum.f32(float %a, float %b)
  ret float %r
}

define internal float @plus(float %a, float %b) {
  %r = fadd float %a, %b
  ret float %r
}

define internal float @larger_at(i32 %row, i32 %column, float %a, float %b) {
  %r = call float @larger(float %a, float %b)
  ret float %r
}

define internal float @weight(i32 %row, i32 %column, float %score, float %max) {
  %below = fsub float %score, %max
  %r = call float @expf(float %below)
  ret float %r
}

define internal float @repaired_plus(i32 %row, i32 %column, float %sum, float %repair, float %part) {
  %r = call float @llvm.fma.f32(float %sum, float %repair, float %part)
  ret float %r
}

define internal float @times(i32 %row, i32 %column, float %a, float %b) {
  %r = fmul float %a, %b
  ret float %r
}

define internal float @over(i32 %row, i32 %column, float %a, float %b) {
  %r = fdiv float %a, %b
  ret float %r
}

declare float @expf(float)
declare i64 @tawa.grid(i64)
declare %view @tawa.view(ptr, i64, i64, i64, i64, i64, i64)
declare %shared @tawa.load(%view, i64, i64, i64)
declare %floats @tawa.splat.floats(float)
declare %rows @tawa.splat.rows(float)
declare %floats @tawa.dot.shared(%shared, %shared, %floats, i1, i1)
declare %floats @tawa.dot.registers(%halves, %shared, %floats, i1, i1)
declare %floats @tawa.map.mask(ptr, %floats, float, i64)
declare %floats @tawa.map.by_row(ptr, %floats, %rows)
declare %rows @tawa.map.rows(ptr, %rows, %rows)
declare %rows @tawa.map.three(ptr, %rows, %rows, %rows)
declare %rows @tawa.reduce(ptr, %floats)
declare %halves @tawa.convert(%floats)
declare void @tawa.store(%view, %halves, i64, i64, i64)
