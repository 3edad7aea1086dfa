struct Light { power: u32 }

fn brightness(light: Light) -> u32 {
    var total = light.power;
    @if(FOG) total /= 2u;
    return total;
}
